FROM python:3.13-slim AS build

RUN python -m venv /opt/angerline
COPY . /source
RUN /opt/angerline/bin/pip install --no-cache-dir "/source[redis]"
RUN NUMBA_CACHE_DIR=/var/cache/angerline \
    /opt/angerline/bin/python -c "import angerline; angerline.Detector()"


FROM python:3.13-slim

COPY --from=build /opt/angerline /opt/angerline
COPY --from=build --chown=10001:10001 /var/cache/angerline /var/cache/angerline
ENV PATH=/opt/angerline/bin:$PATH \
    NUMBA_CACHE_DIR=/var/cache/angerline \
    ANGERLINE_HOST=0.0.0.0 \
    ANGERLINE_PORT=8000
USER 10001:10001
# numba reads its cache only where it could also write, which a read-only container would forbid.
VOLUME /var/cache/angerline
EXPOSE 8000

HEALTHCHECK --interval=10s --timeout=3s --start-period=60s \
    CMD python -c "import urllib.request; urllib.request.urlopen('http://127.0.0.1:$ANGERLINE_PORT/health')"
ENTRYPOINT ["angerline"]
CMD ["serve"]
