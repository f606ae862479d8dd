# The build needs the network; a container needs nothing but GitLab.
#   docker build --tag daytwo --build-arg PINNED_HELM="3.17 3.19" .
ARG PYTHON_IMAGE=python:3.11-slim-bookworm

FROM ${PYTHON_IMAGE} AS build
WORKDIR /src
COPY . .
# As constraints, the lock fixes every version and leaves out the tools of development.
RUN python -m venv /opt/daytwo \
    && /opt/daytwo/bin/pip install --no-cache-dir --constraint requirements.lock .

ARG HELM=4.2
ARG KUSTOMIZE=5.8
ARG REDIS=8.8
# Further versions of Helm, for projects that pin one with `helm:` in .daytwo.yaml.
ARG PINNED_HELM="3.17"
# daytwo fetches the programs as it would on first use, and later finds them on PATH.
RUN set -eu; \
    link() { \
        program="$(DAYTWO_DATA_DIR=/opt/daytwo /opt/daytwo/bin/python -P -c \
            'import sys; from bot.plumbing.programs import provide; print(provide(*sys.argv[1:]))' "$1" "$2")"; \
        ln -s "${program%/*}/$3" "/opt/daytwo/bin/${4:-$3}"; \
    }; \
    link helm "$HELM" helm; \
    link kustomize "$KUSTOMIZE" kustomize; \
    link redis-server "$REDIS" redis-server; \
    link redis-server "$REDIS" redis-cli; \
    for version in $PINNED_HELM; do link helm "$version" helm "helm-$version"; done; \
    rm -r /opt/daytwo/programs/downloads

FROM ${PYTHON_IMAGE}
# A repository that is mounted for `daytwo check` belongs to another user, and git would refuse it.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates git tini \
    && rm -r /var/lib/apt/lists/* \
    && git config --system safe.directory '*' \
    && useradd --uid 10001 --user-group --no-create-home --home-dir /tmp daytwo \
    && install --directory --owner 10001 --group 0 --mode 770 /data
COPY --from=build /opt/daytwo /opt/daytwo

# Only /data and /tmp are written, so the rest may be read-only.
ENV PATH=/opt/daytwo/bin:$PATH DAYTWO_DATA_DIR=/data
USER 10001:10001
WORKDIR /data
EXPOSE 8080
# tini reaps the processes that a killed task leaves behind. Any command may follow it, a CI job's shell too.
ENTRYPOINT ["tini", "--"]
CMD ["daytwo", "serve", "--host", "0.0.0.0", "--port", "8080"]
