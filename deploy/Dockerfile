# From the repository's root: docker build --file deploy/Dockerfile --tag pawl .
# Builds in Azure's registry share Docker Hub's limit on pulls, so the base is one that Microsoft hosts.
FROM mcr.microsoft.com/azurelinux/base/python:3.12 AS build
WORKDIR /src
COPY . .
RUN tdnf install -y ca-certificates && tdnf clean all \
    && python3 -m venv /opt/pawl \
    && /opt/pawl/bin/pip install --no-cache-dir --constraint constraints.txt ".[eventhouse]"

FROM mcr.microsoft.com/azurelinux/base/python:3.12
# Azure Linux's base lacks Mozilla's authorities, which GitHub's and most webhooks' certificates need.
RUN tdnf install -y ca-certificates && tdnf clean all && install -d -o 10001 -g 10001 /data
COPY --from=build /opt/pawl /opt/pawl
# A mounted file takes the place of pawl.toml: see PAWL_CONFIG. Queries, prompts and packs can stay here.
COPY deploy/settings /etc/pawl
WORKDIR /etc/pawl
ENV PATH=/opt/pawl/bin:$PATH \
    HOME=/tmp \
    PAWL_SERVER__HOST=0.0.0.0 \
    PAWL_STORE__PATH=/data/pawl.db
USER 10001:10001
EXPOSE 3978
CMD ["pawl", "serve"]
