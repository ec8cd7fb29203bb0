FROM python:3.13-slim AS build

RUN python -m venv /opt/angerline
COPY . /source
RUN /opt/angerline/bin/pip install --no-cache-dir --constraint /source/constraints.txt \
    "/source[postgres,redis,siprec]"
RUN NUMBA_CACHE_DIR=/var/cache/angerline \
    /opt/angerline/bin/python -c "import angerline; angerline.Detector()"


FROM python:3.13-slim

COPY --from=build /opt/angerline /opt/angerline
COPY --from=build --chown=10001:10001 /var/cache/angerline /var/cache/angerline
RUN install --directory --owner 10001 --group 10001 --mode 700 /var/lib/angerline
ENV PATH=/opt/angerline/bin:$PATH \
    NUMBA_CACHE_DIR=/var/cache/angerline \
    ANGERLINE_DATA_DIR=/var/lib/angerline \
    ANGERLINE_HOST=0.0.0.0 \
    ANGERLINE_PORT=8000
USER 10001:10001
# numba reads its cache only where it could also write, which a read-only container would forbid.
VOLUME /var/cache/angerline
# The history, unless --database-url names a PostgreSQL one.
VOLUME /var/lib/angerline
# The service, and SIP for a container that runs `siprec` in place of `serve`.
EXPOSE 8000 5060/udp 5060/tcp

HEALTHCHECK --interval=10s --timeout=3s --start-period=60s \
    CMD python -c "import urllib.request; urllib.request.urlopen('http://127.0.0.1:$ANGERLINE_PORT/health')"
ENTRYPOINT ["angerline"]
CMD ["serve"]
