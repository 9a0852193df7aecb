# Serves the newest version in a serving folder, and each later one as it is published:
#
#   SERVING_DIR=$(realpath models/tickets) docker compose -f pipelines/examples/compose.yaml up -d
services:
  serving:
    image: tensorflow/serving:2.18.0
    # The image's entrypoint sets the ports and appends these flags. With a config file, the server
    # ignores the model name and base path that the entrypoint also sets.
    command:
      - --model_config_file=${SERVING_DIR:?set it to the absolute path of the serving folder}/models.config
    volumes:
      # At the same path, because models.config names the folder by its path on the host.
      - type: bind
        source: ${SERVING_DIR}
        target: ${SERVING_DIR}
        read_only: true
        bind:
          create_host_path: false
    ports:
      # The server has no authentication, so only this machine may reach it.
      - 127.0.0.1:8500:8500 # gRPC
      - 127.0.0.1:8501:8501 # REST
    restart: unless-stopped
