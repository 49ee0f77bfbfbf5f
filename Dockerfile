FROM python:3.14-slim

# LightGBM needs OpenMP.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends libgomp1 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 1000 bayesoptuna \
    && install --directory --owner bayesoptuna --mode 700 /data

WORKDIR /source
COPY . .
RUN pip install --no-cache-dir --requirement requirements.txt

USER 1000
WORKDIR /home/bayesoptuna
ENV BAYESOPTUNA_WORKSPACE=/data
VOLUME /data
EXPOSE 8050
ENTRYPOINT ["bayesoptuna-dashboard", "--host", "0.0.0.0"]
