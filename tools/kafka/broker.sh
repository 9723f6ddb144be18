#!/usr/bin/env bash
# Runs one Apache Kafka broker on loopback, in the foreground.
# usage: broker.sh PORT DATA_DIR [ARGUMENT FOR FORMATTING THE STORAGE...]
# KAFKA_EXTRA_PROPERTIES may name a file of settings that override these. @CONTROLLER_PORT@ in it is filled in.
set -euo pipefail

port=$1
data=$2
shift 2
here=$(cd "$(dirname "$0")" && pwd)
jars=$here/../../.kafka/jars

fail() { echo "$1" >&2; exit 1; }

command -v java >/dev/null || fail "Kafka needs Java 17 or later, and java is not on the PATH."
if (exec 3<>"/dev/tcp/127.0.0.1/$port") 2>/dev/null; then
  fail "Port $port is in use. Choose another: make kafka KAFKA_PORT=19092"
fi
"$here/fetch.sh"

# Any free port will do for the controller, so that brokers on neighbouring ports do not collide.
controller=$(python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
mkdir -p "$data"
cat >"$data/server.properties" <<PROPERTIES
process.roles=broker,controller
node.id=1
controller.quorum.voters=1@127.0.0.1:$controller
listeners=PLAINTEXT://127.0.0.1:$port,CONTROLLER://127.0.0.1:$controller
advertised.listeners=PLAINTEXT://127.0.0.1:$port
controller.listener.names=CONTROLLER
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT
log.dirs=$data/log
auto.create.topics.enable=false
offsets.topic.replication.factor=1
offsets.topic.num.partitions=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
transaction.state.log.num.partitions=1
group.initial.rebalance.delay.ms=0
PROPERTIES
sed "s/@CONTROLLER_PORT@/$controller/g" "${KAFKA_EXTRA_PROPERTIES:-/dev/null}" >>"$data/server.properties"

java=(java -Xmx1g -Dorg.slf4j.simpleLogger.defaultLogLevel=warn -cp "$jars/*")
if [ ! -f "$data/log/meta.properties" ]; then
  "${java[@]}" kafka.tools.StorageTool format --config "$data/server.properties" \
    --cluster-id=YmFybmNhc3QtbG9jYWwtMQ "$@" >/dev/null
fi
echo "Starting Kafka on 127.0.0.1:$port, with its data in $data. Ctrl-C stops it."
exec "${java[@]}" kafka.Kafka "$data/server.properties"
