"""Check that a built wheel, and the git URL of this checkout, each give a working `nablab`.

Each goes into a new environment outside the checkout, with no Node.js on PATH. The environments
are of this Python, or of the one that is named: `python .ci/check_installs.py python3.14`.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import threading
from pathlib import Path
from urllib.parse import urljoin
from urllib.request import ProxyHandler, build_opener

CHECKOUT = Path(__file__).resolve().parents[1]
SPEC = {"data": {"id": "mnist-small"}, "training": {"epochs": 2}}
SECONDS = 600
PYTHON = sys.argv[1] if sys.argv[1:] else sys.executable


def environment(scratch: Path) -> dict[str, str]:
    tools = scratch / "tools"
    tools.mkdir()
    for tool in ("git", "sh"):
        (tools / tool).symlink_to(shutil.which(tool) or sys.exit(f"This check needs {tool}."))
    kept = {k: v for k, v in os.environ.items() if not k.startswith(("NABLAB_", "PYTHONPATH"))}
    return kept | {"PATH": str(tools), "NABLAB_HOME": str(scratch / "home")}


def check_training(nablab: Path, folder: Path, env: dict[str, str]) -> None:
    (folder / "spec.json").write_text(json.dumps(SPEC))
    command = [nablab, "train", "spec.json", "--json"]
    run = json.loads(subprocess.check_output(command, cwd=folder, env=env, timeout=SECONDS))
    assert run["status"] == "finished", run
    assert run["test"]["accuracy"] > 0.8, run


def check_help(address: str) -> None:
    """Each page that a panel links to is served, with its styles and pictures."""
    get = build_opener(ProxyHandler({})).open
    topics = json.loads((CHECKOUT / "frontend/src/help/topics.json").read_bytes())
    for link in ["index.html", *topics.values()]:
        page, _, anchor = link.partition("#")
        html = get(address + page).read().decode()
        assert f'id="{anchor}"' in html if anchor else "<h1" in html, link
        for file in re.findall(r'<(?:img src|link [^>]*href)="([^"]+)"', html):
            assert get(urljoin(address, file)).read(), file


def check_page(nablab: Path, folder: Path, env: dict[str, str]) -> None:
    command = [nablab, "serve", "--port", "0", "--no-browser"]
    with subprocess.Popen(command, cwd=folder, env=env, stdout=subprocess.PIPE, text=True) as app:
        watchdog = threading.Timer(SECONDS, app.kill)
        watchdog.start()
        try:
            link = next(line.strip() for line in app.stdout if "?token=" in line)
            get = build_opener(ProxyHandler({})).open
            for page in ("/", "/docs"):
                html = get(urljoin(link, page)).read().decode()
                scripts = re.findall(r'<script[^>]* src="([^"]+)"', html)
                assert scripts, html
                for script in scripts:
                    assert "javascript" in get(urljoin(link, script)).headers["Content-Type"]
            check_help(urljoin(link, "/help/"))
        finally:
            watchdog.cancel()
            app.kill()


def check_notebook(wheel: Path, folder: Path, env: dict[str, str]) -> None:
    """In the environment that has the wheel, so that the kernel can't import the checkout."""
    python, needed = folder / "bin" / "python", [f"{wheel}[sklearn]", "ipykernel", "nbclient"]
    subprocess.run([python, "-m", "pip", "install", "--quiet", *needed], env=env, check=True)
    command = [python, CHECKOUT / "tests" / "library" / "notebook.py"]
    subprocess.run(command, cwd=folder, env=env, check=True, timeout=SECONDS)
    print("Ran the example notebook", flush=True)


def check_install(requirement: str, folder: Path, env: dict[str, str]) -> None:
    subprocess.run([PYTHON, "-m", "venv", folder], check=True)
    install = [folder / "bin" / "python", "-m", "pip", "install", "--quiet", requirement]
    subprocess.run(install, cwd=folder, env=env, check=True)
    check_training(folder / "bin" / "nablab", folder, env)
    check_page(folder / "bin" / "nablab", folder, env)
    print(f"Installed, trained and served the page and its help: {requirement}", flush=True)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        env = environment(scratch)
        # This makes the wheel from a source archive, which checks that as well.
        build = [sys.executable, "-m", "build", "--outdir", scratch, CHECKOUT]
        subprocess.run(build, env=env, check=True)
        check_install(str(wheel := next(scratch.glob("*.whl"))), scratch / "from-wheel", env)
        check_notebook(wheel, scratch / "from-wheel", env)
        check_install(f"git+{CHECKOUT.as_uri()}", scratch / "from-git", env)


if __name__ == "__main__":
    main()
