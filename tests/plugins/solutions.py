"""What fills each skeleton's gaps, in order."""

from textwrap import dedent, indent

from nablab.exercises.catalogue import skeleton

GAP = "        raise NotImplementedError\n"

GAPS = {
    "sigmoid": [
        "return 1 / (1 + np.exp(-z))",
        "a = self.forward(z)\nreturn da * a * (1 - a)",
    ],
    "relu": ["return np.maximum(z, 0)", "return da * (z > 0)"],
    "dense": ["return x @ W.T + b", 'return {"x": dy @ W, "W": dy.T @ x, "b": dy.sum(0)}'],
    "softmax_cross_entropy": [
        """
        z = z - z.max(1, keepdims=True)
        self.log_a = z - np.log(np.exp(z).sum(1, keepdims=True))
        return -(y * self.log_a).sum(1)
        """,
        "return np.exp(self.log_a) - y",
    ],
    "two_term_cross_entropy": [
        "log_a, log_rest = logs(z)\nreturn -(y * log_a + (1 - y) * log_rest).sum(1)",
        """
        log_a, log_rest = logs(z)
        a, r = np.exp(log_a), (1 - y) * np.exp(log_a - log_rest)
        return a - y + r - a * r.sum(1, keepdims=True)
        """,
    ],
    "dropout": [
        "return x * (rng.random(x.shape) >= self.rate) / (1 - self.rate) if training else x",
        "return dy * (rng.random(dy.shape) >= self.rate) / (1 - self.rate)",
    ],
    "batch_norm": [
        "return rows.mean(0), rows.var(0)",
        "return gamma * (rows - mean) / np.sqrt(variance + EPSILON) + beta",
        """
        mean, variance = self.moments(rows)
        sd = np.sqrt(variance + EPSILON)
        hat = (rows - mean) / sd
        dx = gamma / sd * (dy - dy.mean(0) - hat * (dy * hat).mean(0))
        return dx, (dy * hat).sum(0), dy.sum(0)
        """,
    ],
    "momentum": [
        'state["V"] = self.beta * state["V"] + (1 - self.beta) * dw\nreturn w - rate * state["V"]'
    ],
    "adam": [
        """
        state["V"] = self.beta1 * state["V"] + (1 - self.beta1) * dw
        state["S"] = self.beta2 * state["S"] + (1 - self.beta2) * dw**2
        v, s = state["V"] / (1 - self.beta1**t), state["S"] / (1 - self.beta2**t)
        return w - rate * v / (np.sqrt(s) + self.epsilon)
        """
    ],
    "conv": [
        """
        h, w = x.shape[1] - self.size + 1, x.shape[2] - self.size + 1
        return b + sum(x[:, u : u + h, v : v + w] @ W[u, v] for u, v in np.ndindex(W.shape[:2]))
        """,
        """
        (h, w), dx, dW = dy.shape[1:3], np.zeros_like(x), np.zeros_like(W)
        for u, v in np.ndindex(W.shape[:2]):
            dW[u, v] = np.tensordot(x[:, u : u + h, v : v + w], dy, [(0, 1, 2)] * 2)
            dx[:, u : u + h, v : v + w] += dy @ W[u, v].T
        return {"x": dx, "W": dW, "b": dy.sum((0, 1, 2))}
        """,
    ],
    "max_pool": [
        """
        s = self.size
        h, w = x.shape[1] // s * s, x.shape[2] // s * s
        self.places = [np.s_[:, u:h:s, v:w:s] for u, v in np.ndindex(s, s)]
        self.windows = np.stack([x[place] for place in self.places])
        return self.windows.max(0)
        """,
        """
        dx, winners = np.zeros_like(x), self.windows.argmax(0)
        for index, place in enumerate(self.places):
            dx[place] = dy * (winners == index)
        return dx
        """,
    ],
    "rnn": [
        """
        a, self.steps = np.zeros((len(x), self.units)), []
        for t in range(x.shape[1]):
            u = np.hstack([a, x[:, t]])
            a = np.tanh(u @ W.T + b)
            self.steps.append((u, a))
        return np.stack([a for _, a in self.steps], 1)
        """,
        """
        dx, dW, db, later = np.zeros_like(x), 0, 0, 0
        for t, (u, a) in reversed([*enumerate(self.steps)]):
            dz = (dy[:, t] + later) * (1 - a**2)
            dW, db = dW + dz.T @ u, db + dz.sum(0)
            later, dx[:, t] = np.split(dz @ W, [self.units], 1)
        return {"x": dx, "W": dW, "b": db}
        """,
    ],
    "lstm": [
        """
        a = c = np.zeros((len(x), self.units))
        self.steps, states = [], []
        for t in range(x.shape[1]):
            u = np.hstack([a, x[:, t]])
            zu, zf, zo, zc = np.split(u @ W.T + b, 4, 1)
            update, forget, out, new = sigmoid(zu), sigmoid(zf), sigmoid(zo), np.tanh(zc)
            before, c = c, update * new + forget * c
            a = out * np.tanh(c)
            states.append(a)
            self.steps.append((u, update, forget, out, new, before, np.tanh(c)))
        return np.stack(states, 1)
        """,
        """
        dx, dW, db, later, dc = np.zeros_like(x), 0, 0, 0, 0
        for t in reversed(range(x.shape[1])):
            u, update, forget, out, new, before, shown = self.steps[t]
            da = dy[:, t] + later
            dc = dc + da * out * (1 - shown**2)
            gates = (dc * new, update), (dc * before, forget), (da * shown, out)
            dz = np.hstack([*(d * g * (1 - g) for d, g in gates), dc * update * (1 - new**2)])
            dW, db, dc = dW + dz.T @ u, db + dz.sum(0), dc * forget
            later, dx[:, t] = np.split(dz @ W, [self.units], 1)
        return {"x": dx, "W": dW, "b": db}
        """,
    ],
    "attention": [
        """
        S = Q @ K.mT / Q.shape[-1] ** 0.5
        E = np.exp(S - S.max(-1, keepdims=True))
        self.P = E / E.sum(-1, keepdims=True)
        return self.P @ V
        """,
        """
        P, dP = self.P, dO @ V.mT
        dS = P * (dP - (P * dP).sum(-1, keepdims=True)) / Q.shape[-1] ** 0.5
        return dS @ K, dS.mT @ Q, P.mT @ dO
        """,
    ],
}


def solution(name):
    text = skeleton(name)
    assert text.count(GAP) == len(GAPS[name])
    for filling in GAPS[name]:
        text = text.replace(GAP, indent(dedent(filling).strip(), " " * 8) + "\n", 1)
    return text
