# What `run` and `wheels` share. Both have set $work to a folder of their own.

python3 -m venv "$work/tools"
"$work/tools/bin/pip" install --quiet uv
uv() { "$work/tools/bin/uv" --quiet "$@"; }

need_packages() {
    if ! dpkg --status "$@" > /dev/null 2>&1; then
        apt-get update -qq
        apt-get install -y -qq --no-install-recommends "$@" > /dev/null
    fi
}

# conda_python FOLDER VERSION [OPTION...], where VERSION is like 3.12 or 3.14t.
conda_python() {
    local package=python-gil=$2
    [[ $2 != *t ]] || package=python-freethreading=${2%t}
    rm -rf "$1"
    micromamba create --quiet --yes --prefix "$1" -c conda-forge "$package" "${@:3}"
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
