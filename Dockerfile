FROM python:3.13-slim AS build
WORKDIR /source
COPY . .
# Building the package builds the page too. Node.js and the sources stay behind in this stage.
RUN python -m venv /opt/nablab && /opt/nablab/bin/pip install --no-cache-dir ".[cluster]"

FROM python:3.13-slim
COPY --from=build /opt/nablab /opt/nablab
RUN useradd --uid 1000 --user-group --create-home nablab \
    && install -d -o nablab -g nablab -m 700 /data /certificates
USER 1000:1000
ENV PATH=/opt/nablab/bin:$PATH NABLAB_HOME=/data NABLAB_CACHE=/data/cache NABLAB_CERTIFICATES=/certificates
VOLUME /data
EXPOSE 8000
# Docker can forward a port only to the container's outward address.
CMD ["nablab", "serve", "--host", "0.0.0.0", "--no-browser"]
