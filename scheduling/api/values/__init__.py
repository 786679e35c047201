"""What the API takes and returns. The OpenAPI schema is made from these."""
