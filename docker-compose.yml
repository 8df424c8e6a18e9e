# `docker compose up --build`, then open the link that it prints.
services:
  nablab:
    build: .
    user: "1000:1000"
    ports:
      - "127.0.0.1:8000:8000" # this computer only
    environment:
      - NABLAB_TOKEN
      - NABLAB_PUBLIC_URL
    volumes:
      - data:/data # runs, downloads, compiled kernels and the token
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
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    restart: unless-stopped

volumes:
  data:
