"""The platform as pip installs it, far from the checkout. Dependencies come from the test environment."""

import shutil
import subprocess
import sys
import zipfile

import pytest

from tests.e2e.harness import CHECKOUT

SOURCES = ["apps", "memory_platform", "templates"]
OFFLINE = ["--quiet", "--no-deps", "--no-build-isolation", "--no-index"]


def pip(verb, *arguments):
    subprocess.run([sys.executable, "-m", "pip", verb, *OFFLINE, *arguments], check=True)


def files_in(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    return {str(path.relative_to(folder)) for path in files}


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    pip("wheel", "--wheel-dir", folder, CHECKOUT)
    return next(folder.glob("*.whl"))


def test_up_serves_pages_and_static_files_from_a_wheel(wheel, new_platform, tmp_path):
    pip("install", "--target", tmp_path, wheel)
    installed = new_platform(command=[tmp_path / "bin/memory-platform"], env={"PYTHONPATH": str(tmp_path)})
    decoy = installed.scratch / "apps"  # In the working folder, as in many a Django project.
    decoy.mkdir()
    (decoy / "__init__.py").write_text("raise SystemExit('imported from the working folder')")
    with installed.start().client() as client:
        assert client.post("/v1/memories", json={"subject": "ada", "content": "Likes tea"}).status_code == 201
        for folder in CHECKOUT.glob("apps/*/static"):
            for name in files_in(folder):
                assert client.get(f"/static/{name}").content == (folder / name).read_bytes()
        assert client.get("/static/rest_framework/css/default.css").status_code == 200
    show = "from django.template.loader import get_template as get; print(*(get(n).origin for n in {}))"
    names = sorted(name for name in files_in(CHECKOUT / "templates") if name.endswith(".html"))
    origins = installed.run("shell", "--no-imports", "--command", show.format(names)).stdout.split()
    assert origins == [str(tmp_path / "memory_platform/templates" / name) for name in names]
    assert installed.status()["ok"]
    assert "working folder" not in installed.log


def test_the_wheel_holds_every_source_file(wheel):
    expected = {
        f"{'memory_platform/templates' if source == 'templates' else source}/{name}"
        for source in SOURCES
        for name in files_in(CHECKOUT / source)
    }
    with zipfile.ZipFile(wheel) as archive:
        assert expected - set(archive.namelist()) == set()


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_a_git_url_installs_the_same_files_as_the_wheel(wheel, tmp_path):
    repository, target = tmp_path / "repository", tmp_path / "target"
    for name in SOURCES:
        shutil.copytree(CHECKOUT / name, repository / name)
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(CHECKOUT / name, repository)
    git = ["git", "-C", repository, "-c", "user.name=Test", "-c", "user.email=test@example.com"]
    for step in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "--message", "Copy"]):
        subprocess.run([*git, *step], check=True, capture_output=True)
    pip("install", "--no-compile", "--target", target, f"git+{repository.as_uri()}")

    with zipfile.ZipFile(wheel) as archive:
        packed = {name for name in archive.namelist() if ".dist-info/" not in name}
    assert {name for name in files_in(target) if ".dist-info/" not in name} == packed | {
        "bin/memory-platform"
    }
