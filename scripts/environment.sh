# Sourced by the other scripts: sets $root, and makes $root/.venv match the lock file.
# Set packages=--dev first for the tools of the tests too.
root=$(cd "$(dirname "$0")/.." && pwd)

find_python() {
    for candidate in ${PYTHON:+"$PYTHON"} "$root/.venv/bin/python" python3 python3.14 python3.13 python3.12 python3.11 python; do
        if "$candidate" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
            echo "$candidate"
            return
        fi
    done
    echo "Memory Platform needs Python 3.11 or later: install it, or name it in PYTHON." >&2
    return 1
}

# Each of the many processes that we start would otherwise compile everything that it imports.
unset PYTHONDONTWRITEBYTECODE

python=$(find_python)
"$python" "$root/scripts/make_venv.py" $packages
