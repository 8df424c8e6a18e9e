"""A net that makes things as a PyTorch module, with a method for each of its parts."""

from typing import NamedTuple

from nablab.engine.graph import Node
from nablab.export.operations import is_image
from nablab.export.torch_forward import TorchNet
from nablab.tasks.diffusion import Denoising
from nablab.tasks.gan import Adversarial
from nablab.tasks.reconstruction import Autoencoding


class Method(NamedTuple):
    signature: str
    lines: list[str]


class TorchParts(TorchNet):
    """Images go in and out of the methods with their channels last."""

    def write(self) -> None:
        task, output = self.model.task, self.model.network.head.output
        self.methods: list[Method] = []
        if isinstance(task, Autoencoding):
            self.template, code = "pytorch_autoencoder.py.jinja", task.code
            spread = [code.log_variance] if code.log_variance else []
            self._method("encode", {task.encoded: "x"}, code.mean, *spread)
            self._method("decode", {code.drawn: "x"}, output)
        elif isinstance(task, Adversarial):
            self.template = "pytorch_gan.py.jinja"
            self._method("generate", {task.noise: "x"}, task.fake)
            self._method("discriminate", {task.x: "x"}, task.real_score)
        else:
            assert isinstance(task, Denoising)
            self.template = "pytorch_diffusion.py.jinja"
            self._method("forward", {task.noisy: "x", task.told: "told"}, output)

    def _method(self, name: str, given: dict[Node, str], *wanted: Node) -> None:
        self.lines = [f"{x} = {x}.movedim(-1, 1)" for node, x in given.items() if is_image(node)]
        self.trace(given, *wanted)
        results = (self[node] + ".movedim(1, -1)" * is_image(node) for node in wanted)
        lines = [*self.lines, f"return {', '.join(results)}"]
        self.methods.append(Method(f"{name}(self, {', '.join(given.values())})", lines))
