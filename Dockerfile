FROM python:3.11-slim-bookworm AS build
RUN python -m venv /opt/ppvcast
ENV PATH=/opt/ppvcast/bin:$PATH
WORKDIR /source
COPY requirements.txt ./
RUN pip install --no-cache-dir --requirement requirements.txt
COPY . .
RUN pip install --no-cache-dir --no-deps .

FROM python:3.11-slim-bookworm
RUN useradd --create-home --uid 10001 ppvcast && install --directory --owner ppvcast /data
COPY --from=build /opt/ppvcast /opt/ppvcast
ENV PATH=/opt/ppvcast/bin:$PATH PPVCAST_DATA_DIR=/data
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=15s --timeout=5s --start-period=30s \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8000); c.request('GET', '/health/live'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["ppvcast"]
CMD ["serve", "--host", "0.0.0.0"]
