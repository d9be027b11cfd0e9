#!/bin/sh
# Evolves the forager, distils it into a tree, and exports that for main.c and index.html.
set -eu
cd "$(dirname "$0")"

jaxai run forager --out evolved
jaxai run distil.yaml --out distilled
jaxai export distilled --to c --name forager --out forager.h --check
jaxai export distilled --to js --name forager --out forager.js --check
cc -std=c99 -Wall -Wextra -pedantic main.c -o forager -lm
./forager
