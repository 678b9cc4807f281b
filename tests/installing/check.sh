#!/usr/bin/env bash
# Checks of installation that are too slow for CI. They use the last commit, and need uv on the PATH.
#
#   tests/installing/check.sh wheel             the base package from a built wheel runs the demos
#   tests/installing/check.sh git               the same from a git URL
#   tests/installing/check.sh lowest [EXTRA]    tests pass on the lowest versions that pyproject.toml allows
set -euo pipefail
project=$(cd "$(dirname "$0")/../.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
git clone --quiet "$project" source
python3 -m venv environment
export VIRTUAL_ENV=$scratch/environment PATH=$scratch/environment/bin:$PATH OMP_NUM_THREADS=1
unset PYTHONDONTWRITEBYTECODE

use_as_a_stranger() {
  rm -rf source dist
  for demo in ${DEMOS-bridge specimen fleet}; do
    spanwise demo "$demo" -o "$demo"
    compgen -G "$demo/*.html" >/dev/null
  done
  # The line that a missing extra gives must install it.
  echo "MDF     4.10" >logger.mf4
  line=$(spanwise inspect logger.mf4 2>&1 | sed -n 's/.*Run: //p' || true)
  eval "${line:?no line was given} --quiet"
  python -c "import asammdf"
}

case ${1:-} in
  wheel)
    uv build --quiet --out-dir dist source
    uv pip install --quiet dist/*.whl
    use_as_a_stranger ;;
  git)
    uv pip install --quiet "git+file://$project"
    use_as_a_stranger ;;
  lowest)
    cd source
    uv pip install --resolution lowest-direct --only-binary :all: --no-binary spanwise --editable ".[${2:-}]"
    uv pip install --quiet pytest hypothesis openpyxl pyuff
    shift $(($# > 1 ? 2 : 1))
    # A browser is not a dependency, and the tests that need one skip without it.
    pytest -q "${@:-tests}" ;;
  *)
    sed -n '2,6s/^# \?//p' "$project/tests/installing/check.sh"
    exit 2 ;;
esac
echo "Passed."
