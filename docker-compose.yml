# `docker compose up --build`, then open the link that it prints.
# With workers: `NABLAB_CLUSTER=scheduler docker compose --profile cluster up --build`.
x-container: &container
  build: .
  user: "1000:1000"
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped

x-node: &node
  <<: *container
  profiles: [cluster]
  environment:
    - NABLAB_CLUSTER=scheduler
  volumes:
    - certificates:/certificates:ro
  depends_on:
    certificates:
      condition: service_completed_successfully

services:
  nablab:
    <<: *container
    ports:
      - "127.0.0.1:8000:8000" # this computer only
    environment:
      - NABLAB_TOKEN
      - NABLAB_PUBLIC_URL
      - NABLAB_CLUSTER
      - FORWARDED_ALLOW_IPS=172.29.84.1 # a proxy on this computer arrives from the gateway
    volumes:
      - data:/data # runs, downloads, compiled kernels and the token
      - certificates:/certificates:ro
    depends_on:
      certificates:
        condition: service_completed_successfully
        required: false # only with the profile
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - |
          from http.client import HTTPConnection
          server = HTTPConnection("127.0.0.1", 8000)
          server.request("GET", "/api/health")
          assert server.getresponse().status == 200
      interval: 30s
      timeout: 10s
      start_period: 30s

  certificates:
    <<: *container
    profiles: [cluster]
    command: [nablab, cluster, certificates]
    volumes:
      - certificates:/certificates
    restart: "no"

  scheduler:
    <<: *node
    command: [nablab, cluster, scheduler]

  worker:
    <<: *node
    command: [nablab, cluster, worker, --threads, "2"]
    deploy:
      replicas: 2

networks:
  default:
    ipam:
      config:
        - subnet: 172.29.84.0/24
          gateway: 172.29.84.1

volumes:
  data:
  certificates:
