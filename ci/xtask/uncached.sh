#!/bin/sh
# Cargo calls rustc through this for the crates of the workspace. With RUSTFLAGS instead, it would build
# their dependencies a second time.
exec "$@" --cfg uncached
