# Three replicas on one PostgreSQL. docs/admins/replicas.md says what goes in .env and in loadpath.env.
services:
  database:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: loadpath
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=loadpath]
      interval: 5s
      retries: 12

  loadpath:
    build: .
    restart: unless-stopped
    stop_grace_period: 45s
    deploy:
      replicas: 3
    depends_on:
      database:
        condition: service_healthy
    env_file: loadpath.env
    environment:
      LOADPATH_DATABASE_URL: postgresql://loadpath@database/loadpath
      PGPASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}
      LOADPATH_KEYS: ${LOADPATH_KEYS:?Set LOADPATH_KEYS in .env}

volumes:
  database:
