#!/bin/bash
# example.sh BUILD NAME: a short example prints what it should.
source "$(dirname "$0")/common.sh"

expect_example "$build/examples/$2"
