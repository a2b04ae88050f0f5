# From the repository's root: docker build -f deploy/Dockerfile -t gerede:0.2.0.dev0 .

FROM python:3.13-slim AS build
WORKDIR /source
COPY pyproject.toml README.md LICENSE ./
COPY gerede gerede
COPY node node
RUN python -m venv /opt/gerede && /opt/gerede/bin/pip install --no-cache-dir '.[mcp]'

FROM python:3.13-slim
COPY --from=build /opt/gerede /opt/gerede
# A new named volume takes its owner and mode from the directory that it covers.
RUN install -d -o 10001 -g 10001 -m 700 /var/lib/gerede /etc/gerede
# SQLite's scratch files can be large, and /tmp may be memory.
ENV PATH=/opt/gerede/bin:$PATH \
    GEREDE_API=0.0.0.0:7610 \
    GEREDE_DATA=/var/lib/gerede \
    SQLITE_TMPDIR=/var/lib/gerede
USER 10001:10001
VOLUME /var/lib/gerede
EXPOSE 7610 7710
ENTRYPOINT ["gerede"]
CMD ["node"]
