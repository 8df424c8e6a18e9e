"""Sick and healthy runs for the coach, drawn at random over data, nets and seeds."""

import random
from collections.abc import Callable
from typing import Any

from nablab.data.uploads.intake import take_in
from nablab.presets.images import POOL, conv
from nablab.presets.preset import Json, dense

CURVED = ["spiral", "circle", "xor", "moons", "hills"]
TABLES = ["penguins", "breast-cancer", "digits"]


class Cases(random.Random):
    """Each method that is named after a finding gives a spec with that fault."""

    def healthy(self) -> Json:
        kind = self.random()
        if kind < 0.1:
            return self._run("digits", [conv(8), POOL], epochs=8)
        if kind < 0.2:
            cell = {"type": self.choice(["gru", "lstm"]), "units": 16, "gate_bias": 3}
            return self._run("recall", [cell], epochs=5, length=self.choice([8, 12]))
        if kind < 0.3:
            data = self.choice(["blobs", "plane", "breast-cancer", "penguins"])
            return self._run(data, [], self._optimizer("sgd", 0.05), epochs=30)
        if kind < 0.4:
            data, noise = self.choice(["moons", "circle", "blobs"]), self.choice([0.2, 0.3])
            return self._run(data, self._net(1, units=8), epochs=60, noise=noise)
        data = self.choice(CURVED + TABLES)
        if data in TABLES:
            optimizer = self.choice([("adam", 0.003), ("sgd", 0.1), ("momentum", 0.1)])
            return self._run(data, self._net(1), self._optimizer(*optimizer), epochs=20)
        optimizer = self.choice([("adam", 0.01), ("adam", 0.02), ("rmsprop", 0.01)])
        return self._run(data, self._net(2), self._optimizer(*optimizer), epochs=150)

    def diverged(self) -> Json:
        optimizer = self._optimizer(self.choice(["sgd", "momentum"]), self.choice([50, 1000]))
        layers = self.choice([[], [dense(8, "linear")]])
        return self._run(self.choice(["plane", "hills"]) if layers else "plane", layers, optimizer)

    def learning_rate_too_high(self) -> Json:
        choices = [("adam", 1), ("adam", 5), ("rmsprop", 1), ("sgd", 30), ("momentum", 100)]
        optimizer = self._optimizer(*self.choice(choices))
        return self._run(self.choice([*CURVED, "digits"]), self._net(2), optimizer)

    def learning_rate_too_low(self) -> Json:
        choices = [("adam", 1e-6), ("adam", 2e-5), ("sgd", 1e-4), ("momentum", 5e-4)]
        optimizer = self._optimizer(*self.choice(choices))
        return self._run(self.choice(CURVED + TABLES), self._net(self.randint(1, 2)), optimizer)

    def symmetry(self) -> Json:
        init = self.choice([{"init": "zeros"}, {"init": "constant", "init_scale": 0.1}])
        layers = [layer | init for layer in self._net(self.randint(1, 3))]
        return self._run(self.choice([*CURVED, "digits"]), layers) | {"output": init}

    def vanishing_gradient(self) -> Json:
        kind, data = self.random(), self.choice([*CURVED, "digits"])
        if kind < 0.2:
            cell = {"type": self.choice(["gru", "lstm"]), "units": 12, "gate_bias": 0}
            return self._run("recall", [cell], epochs=3, length=self.choice([40, 60]))
        small = {"init": "normal", "init_scale": 0.01}
        layers = self._net(self.randint(5, 10), "sigmoid")
        if kind < 0.45:
            layers = [layer | small for layer in self._net(self.randint(4, 6))]
        return self._run(data, layers, self._optimizer("sgd", self.choice([0.03, 0.1, 0.3])))

    def exploding_gradient(self) -> Json:
        if self.random() < 0.2:
            cell = {"type": "rnn", "units": 24, "init_scale": self.choice([3, 5])}
            return self._run("recall", [cell], self._optimizer("sgd", 0.1), epochs=3, length=20)
        large = {"init_scale": self.choice([4, 10])}
        layers = [layer | large for layer in self._net(self.randint(5, 8), "relu")]
        optimizer = self._optimizer(*self.choice([("sgd", 0.03), ("adam", 0.001)]))
        return self._run(self.choice([*CURVED, "digits"]), layers, optimizer)

    def dead_units(self) -> Json:
        layers = self._net(self.randint(2, 4), "relu")
        optimizer = self._optimizer("adam", self.choice([0.5, 1, 2]))
        return self._run(self.choice([*CURVED, "digits"]), layers, optimizer)

    def saturated(self) -> Json:
        large = {"init": "normal", "init_scale": self.choice([10, 30])}
        net = self._net(self.randint(2, 3), self.choice(["tanh", "sigmoid"]))
        optimizer = self._optimizer(*self.choice([("sgd", 0.03), ("adam", 0.001)]))
        data = self.choice(["spiral", "hills", "digits"])
        return self._run(data, [layer | large for layer in net], optimizer)

    def no_nonlinearity(self) -> Json:
        return self._run(self.choice(CURVED), self._net(self.randint(1, 4), "linear"))

    def unnormalized_inputs(self) -> Json:
        optimizer = self._optimizer(*self.choice([("sgd", 0.03), ("adam", 0.01)]))
        data = self.choice(["penguins", "breast-cancer"])
        return self._run(data, self._net(self.randint(0, 2)), optimizer, normalize="none")

    def overfitting(self) -> Json:
        data = self.choice(["moons", "circle", "xor", "spiral", "digits"])
        noise = {} if data == "digits" else {"noise": 0.25}
        few, net = self.choice([20, 30, 50]), self._net(2, "relu", 64)
        return self._run(data, net, epochs=400, train_examples=few, **noise)

    def underfitting(self) -> Json:
        if self.random() < 0.25:
            spec = self._run(self.choice([*CURVED, "digits"]), self._net(1, "tanh"))
            return spec | {"regularization": {"l2": 500}}
        data = self.choice(["spiral", "spiral", "circle", "hills", "digits"])
        most = 3 if data == "spiral" else 1
        return self._run(data, self._net(self.randint(0, 1) or data == "digits", "tanh", most))

    def class_imbalance(self) -> Json:
        every, apart = self.choice([10, 20, 40]), self.uniform(0.6, 1.2)
        rows = [
            f"{self.gauss(apart * rare)},{self.gauss(apart * rare)},{'rare' if rare else 'usual'}"
            for rare in (row % every == 0 for row in range(1500))
        ]
        data = take_in("\n".join(["x,y,kind", *rows]).encode(), "imbalanced.csv")
        return self._run(data, self._net(self.randint(0, 1)), epochs=10, target="kind")

    def collapsed_embeddings(self) -> Json:
        layers = [dense(self.choice([4, 8]), "relu")] * 2
        spec = self._run("digits", layers, self._optimizer("adam", 0.01), epochs=10)
        loss = {"type": "triplet", "mining": "hard"}
        return spec | {"loss": loss, "output": {"units": 8}, "training": {"batch_size": 128}}

    def _net(self, depth: int, activation: str = "", units: int = 0) -> list[Json]:
        activation = activation or self.choice(["tanh", "relu"])
        return [dense(units or self.choice([12, 16, 32]), activation)] * depth

    def _optimizer(self, kind: str, rate: float) -> Json:
        return {"type": kind, "learning_rate": float(f"{rate * self.uniform(0.8, 1.25):.2g}")}

    def _run(
        self,
        data: str,
        net: list[Json],
        optimizer: Json | None = None,
        epochs: int = 0,
        **more: Any,
    ) -> Json:
        epochs = epochs or self.choice([10, 20] if data in TABLES else [30, 60, 100])
        return {
            "seed": self.randrange(10**6),
            "data": {"id": data, **more},
            "layers": net,
            "optimizer": optimizer or self._optimizer("adam", 0.01),
            "training": {"batch_size": self.choice([16, 32]), "epochs": epochs},
        }


SICK: list[Callable[[Cases], Json]] = [
    method for name, method in vars(Cases).items() if name[0] != "_" and name != "healthy"
]
