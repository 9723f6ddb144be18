#!/usr/bin/env bash
# Fetches Kafka's jars from Maven Central into .kafka/jars, unless they are there.
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
jars=$here/../../.kafka/jars

if [ ! "$jars/.complete" -nt "$here/pom.xml" ]; then
  command -v mvn >/dev/null || { echo "Maven fetches Kafka's jars, and mvn is not on the PATH." >&2; exit 1; }
  echo "Fetching Kafka from Maven Central"
  rm -rf "$jars"
  mvn --quiet --batch-mode --file "$here/pom.xml" dependency:copy-dependencies -DoutputDirectory="$jars"
  touch "$jars/.complete"
fi
