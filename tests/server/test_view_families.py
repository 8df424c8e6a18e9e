"""Every view of every family of net is either drawn or refused with a reason."""

import pytest

from tests.servers import strict_json

GRU = [{"type": "gru", "units": 3}]
POSTS = {name: {} for name in ("inside", "writing", "reading", "timeline", "gates")}
POSTS |= {name: {} for name in ("next", "answers", "attention", "tokens")}
POSTS["recognition"] = {"enrolled": [{"example": 1}], "query": {}}
GETS = ["boundary", "neurons", "neurons/1/0", "fit", "confusion", "confusion/0/0", "samples"]
GETS += ["mistakes", "gradients", "forecast", "embedding", "one-shot", "pairs", "triplets"]
GETS += ["positions"]
GPT = [{"type": "embedding", "units": 4}, {"type": "positions"}, {"type": "transformer"}]
SORT, INNARDS = {"id": "sort", "length": 3}, "attention tokens positions"
AUTOENCODER = "reconstructions worst codes decoding?across=0.2&up=1 between"
GETS += [*AUTOENCODER.split(), "generated", "nearest", "discriminator", "denoising"]
CODE, DRAWN = ([{"type": "latent", "units": 3, "variational": one}] for one in (False, True))
PLAIN, GAN = {"loss": {"type": "reconstruction"}}, {"loss": {"type": "gan"}}
DIFFUSION = {"loss": {"type": "diffusion", "steps": 4, "conditional": True}}
SEQUENCE, CELLS = "reading timeline", "gates gradients"
SIAMESE = "inside embedding pairs triplets recognition"
EXPLODING = {"optimizer": {"type": "sgd", "learning_rate": 1e30}}
FAMILIES = [
    ("xor", [], {}, "boundary neurons neurons/1/0 confusion"),
    ("xor", CODE, PLAIN, f"neurons {AUTOENCODER}"),
    ("xor", [], GAN | EXPLODING, "generated nearest discriminator"),
    ("xor", [], DIFFUSION, "neurons generated nearest denoising"),
    ("penguins", DRAWN, PLAIN | EXPLODING, f"neurons {AUTOENCODER} generated nearest"),
    ("penguins", [], DIFFUSION, "neurons generated nearest denoising"),
    ("digits", DRAWN, PLAIN, f"inside {AUTOENCODER} generated nearest"),
    ({"id": "digits", "validation": 0, "train_examples": 2}, [], GAN, "generated nearest"),
    ("digits", [], DIFFUSION | EXPLODING, "inside generated nearest denoising"),
    ("first-names", GRU, {}, f"writing next {SEQUENCE} {CELLS}"),
    ("first-names", GRU, EXPLODING, f"writing next {SEQUENCE} {CELLS}"),
    ("first-names", [], {}, f"writing next {SEQUENCE}"),
    ("first-names", GPT, EXPLODING, f"writing next {INNARDS} {SEQUENCE}"),
    (SORT, GPT + GRU, {}, f"answers next {INNARDS} {SEQUENCE} {CELLS}"),
    (SORT, GPT, EXPLODING, f"answers next {INNARDS} {SEQUENCE}"),
    (
        "sunspots",
        [GPT[1], {"type": "attention", "heads": 1}],
        {},
        f"fit forecast attention positions {SEQUENCE}",
    ),
    ("recall", GRU, {}, f"confusion {SEQUENCE} {CELLS}"),
    ("recall", [], {}, f"confusion {SEQUENCE}"),
    ("lookahead", GRU, {}, f"{SEQUENCE} {CELLS}"),
    ("adding", GRU, {}, f"fit {SEQUENCE} {CELLS}"),
    ("sunspots", GRU, EXPLODING, f"fit forecast {SEQUENCE} {CELLS}"),
    ("digits", GRU, {}, f"inside confusion confusion/0/0 samples mistakes {CELLS}"),
    ("digits", GRU, {"loss": {"type": "triplet"}}, f"{SIAMESE} one-shot gates"),
    ("digits", [], {"loss": {"type": "triplet"}} | EXPLODING, f"{SIAMESE} one-shot"),
    ("digits", [], {"loss": {"type": "pair"}, "output": {"init": "zeros"}}, f"{SIAMESE} one-shot"),
    (
        {"id": "digits", "validation": 0, "train_examples": 4},
        [],
        {"loss": {"type": "pair"}},
        SIAMESE,
    ),
]


def ask(server, run_id, name, body):
    return server.http.request(
        "GET" if body is None else "POST", f"/api/runs/{run_id}/views/{name}", json=body
    )


@pytest.mark.parametrize(("data", "layers", "fields", "suitable"), FAMILIES)
def test_each_view_is_drawn_or_refused(server, data, layers, fields, suitable):
    spec = {"data": {"id": data} if isinstance(data, str) else data, "layers": layers} | fields
    server.call("POST", "datasets/preview", spec)
    run_id = server.start(spec, paused=True)
    server.call("POST", f"runs/{run_id}/step", {"steps": 3})
    for name in [*GETS, *POSTS]:
        response = ask(server, run_id, name, POSTS.get(name))
        assert response.status_code == (200 if name in suitable.split() else 409), name
        assert strict_json(response.text)["view" if response.is_success else "detail"]
        assert len(response.content) < (400_000 if name == "denoising" else 200_000)


def test_bad_questions_name_their_cause(server):
    specs = [{"data": {"id": name}, "layers": GRU} for name in ("recall", "adding")]
    specs.append({"data": {"id": "digits"}, "loss": {"type": "triplet"}})
    recall, adding, siamese = (server.start(spec, paused=True) for spec in specs)
    cases = [
        (recall, "reading", {"text": "A1"}, 409, "exactly 40 characters"),
        (recall, "gates", {"example": 10**30}, 409, "numbered from 0"),
        (recall, "writing", {"temperature": -1}, 422, "temperature"),
        (adding, "reading", {"text": "A"}, 409, "numbers, not text"),
        (siamese, "recognition", {"enrolled": [], "query": {"pixels": [[[0]]]}}, 422, "8×8×1"),
        (siamese, "recognition", {"enrolled": [{}] * 11, "query": {}}, 422, "10"),
    ]
    for run_id, name, body, status, cause in cases:
        response = ask(server, run_id, name, body)
        assert (response.status_code, cause in response.text) == (status, True), response.text
