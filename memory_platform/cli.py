"""The `memory-platform` command: five commands that run the platform, and the way to all others."""

import argparse
import os
import sys
from importlib.metadata import version

from memory_platform import certificate_command, installation, management, serving
from memory_platform.embedded import status, supervisor
from memory_platform.installation import InstallationError

PROGRAM = "memory-platform"
OWN_COMMANDS = {"up", "status", "web", "worker", "beat"}


def main() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "memory_platform.settings")
    arguments = sys.argv[1:]
    if arguments[:1] == ["help"]:
        arguments = [*arguments[1:], "--help"]
    try:
        if arguments in ([], ["-h"], ["--help"]):
            _parser().print_help()
            management.print_help()
        elif arguments == ["--version"]:
            sys.stdout.write(f"{version('memory-platform')}\n")
        elif arguments[0] == "certificate":
            certificate_command.main(PROGRAM, arguments[1:])
        elif arguments[0] in OWN_COMMANDS:
            _run(_parser().parse_args(arguments))
        else:
            management.run(PROGRAM, arguments)
    except InstallationError as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit(130)


def _run(options: argparse.Namespace) -> None:
    match options.command:
        case "up":
            supervisor.up(port=options.port, demo=options.demo)
        case "status":
            report = status.examine(installation.current())
            sys.stdout.write(report.as_json() if options.json else report.as_text())
            sys.exit(0 if report.ok else 1)
        case "web":
            serving.web(options.host, options.port)
        case "worker":
            serving.worker()
        case "beat":
            serving.beat()


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(PROGRAM, description="Stores what AI agents remember, and governs it.")
    commands = parser.add_subparsers(dest="command", required=True, title="running the platform")

    up = commands.add_parser("up", help="run everything in the foreground, on loopback")
    up.add_argument("--port", type=_port, default=8000, help="default: 8000")
    up.add_argument("--demo", action="store_true", help="add example data")

    health = commands.add_parser("status", help="show the health of each part; exit 1 if one is down")
    health.add_argument("--json", action="store_true", help="for scripts, with the servers' addresses")

    web = commands.add_parser("web", help="serve the API and the admin")
    web.add_argument("--host", default="127.0.0.1", help="default: 127.0.0.1")
    web.add_argument("--port", type=_port, default=8000, help="default: 8000")

    commands.add_parser("worker", help="run background jobs")
    commands.add_parser("beat", help="schedule background jobs")
    commands.add_parser("certificate", help="verify a certificate of erasure, with no installation")
    return parser


def _port(text: str) -> int:
    if not (text.isdecimal() and 1 <= int(text) <= 65535):
        raise argparse.ArgumentTypeError(f"{text!r} is not a port from 1 to 65535")
    return int(text)
