# What `run` and `wheels` share. Both have set $work to a folder of their own.

export CI=true PYTEST_ADDOPTS="-p no:cacheprovider ${PYTEST_ADDOPTS:-}"
export UV_SYSTEM_CERTS=true  # Trust what pip and apt trust.
if [ ! -x "$work/tools/bin/uv" ]; then
    python3 -m venv "$work/tools"
    "$work/tools/bin/pip" install --quiet uv
fi
uv() { "$work/tools/bin/uv" --quiet "$@"; }

need_packages() {
    if ! dpkg --status "$@" > /dev/null 2>&1; then
        apt-get update -qq
        apt-get install -y -qq --no-install-recommends "$@" > /dev/null
    fi
}
command -v redis-server > /dev/null || need_packages redis-server

# conda_python FOLDER VERSION [OPTION...], where VERSION is like 3.12 or 3.14t.
conda_python() {
    local package=python-gil=$2
    [[ $2 != *t ]] || package=python-freethreading=${2%t}
    [ -d "$1" ] || micromamba create --quiet --yes --prefix "$1" -c conda-forge "$package" "${@:3}"
}

# Making the sdist translates the Cython. The C suits every Python and processor, so each build
# from the sdist is given that C, dated so that Cython takes it for current.
rm -f "$work"/*.tar.gz
uv build --sdist --out-dir "$work"
unpack_sdist() {
    rm -rf "$1"
    mkdir -p "$1/build"
    tar -xf "$work"/*.tar.gz --strip-components 1 -C "$1"
    diff -r zset_ext "$1/zset_ext"
    cp -r build/c "$1/build"
    find "$1/build/c" -name '*.c' -exec touch -d tomorrow {} +
}

# as_a_user SOURCE runs the README's first example and the tutorial outside the checkout, in the
# active environment. Each gets only what its page says to install, with SOURCE for the checkout.
as_a_user() (
    awk '/^```python/ { inside = 1; next } inside && /^```/ { exit } inside' README.md > "$work/first.py"
    sed 's/^```.*//' docs/tutorial.md > "$work/tutorial.txt"
    grep -q zset "$work/first.py"
    install=$(grep -m 1 '^pip install' docs/tutorial.md)
    cd "$work"
    uv pip install "zset @ $1"
    python first.py > /dev/null
    eval "uv ${install/.[/zset[} 'zset @ $1'"
    python -m doctest -o ELLIPSIS -o NORMALIZE_WHITESPACE tutorial.txt
    echo "The README's first example and the tutorial run from $1"
)
