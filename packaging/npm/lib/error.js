'use strict';

class ApiError extends Error {
  name = 'ApiError';

  constructor(kind, message, { result, ...options } = {}) {
    super(message, options);
    this.kind = kind;
    if (result) this.result = result;
  }
}

module.exports = { ApiError };
