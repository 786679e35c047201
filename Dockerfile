FROM node:22-bookworm-slim AS node

# Building the package builds the front end, so this stage has both Python and Node.
FROM python:3.13-slim-bookworm AS build
COPY --from=node /usr/local/bin/node /usr/local/bin/
COPY --from=node /usr/local/lib/node_modules /usr/local/lib/node_modules
RUN ln -s ../lib/node_modules/npm/bin/npm-cli.js /usr/local/bin/npm \
    && pip install --no-cache-dir uv
WORKDIR /src
COPY . .
RUN UV_PROJECT_ENVIRONMENT=/opt/bayplan uv sync --frozen --no-dev --no-editable --compile-bytecode
# The HCL parser keeps its tables beside its code, where the image's user cannot write them.
RUN /opt/bayplan/bin/python -c "from hcl2.parser import parser; parser()"

FROM python:3.13-slim-bookworm
RUN useradd --create-home bayplan
COPY --from=build /opt/bayplan /opt/bayplan
ENV PATH=/opt/bayplan/bin:$PATH PYTHONUNBUFFERED=1
USER bayplan
WORKDIR /home/bayplan
EXPOSE 4747
CMD ["bayplan", "serve", "--bind", "0.0.0.0"]
