#!/bin/sh
# The test scripts compile through this. Most of the tests' time is spent in the library, so it is optimised a little,
# with its checks left on. Cargo's profiles would optimise the tests too, which takes longer than it saves.
case " $* " in
*' --crate-type lib '*) exec "$@" -C opt-level=1 -C debug-assertions=on ;;
*) exec "$@" ;;
esac
