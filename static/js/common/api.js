import { _ } from "./i18n.js";

const csrfToken = document.querySelector("meta[name=csrf-token]").content;

export const NETWORK_ERROR = 0;
export const UNAUTHORIZED = 401;
export const NOT_FOUND = 404;
export const CONFLICT = 409;
const NO_CONTENT = 204;

/** Represent a failed request. `status` is the HTTP status or NETWORK_ERROR, `message` is for the user, and `body` is the response's JSON. */
export class ApiError extends Error {
  constructor(status, message, body = {}) {
    super(message);
    this.status = status;
    this.body = body;
  }
}

/** Send `body` (a plain object or FormData) to the JSON API, and return the parsed response, or null for status 204. */
export async function requestJson(method, url, body, fetchOptions = {}) {
  const headers = { Accept: "application/json", "X-CSRFToken": csrfToken };
  if (body !== undefined && !(body instanceof FormData)) {
    headers["Content-Type"] = "application/json";
    body = JSON.stringify(body);
  }
  let response;
  try {
    response = await fetch(url, { method, headers, body, ...fetchOptions });
    if (response.ok) return response.status === NO_CONTENT ? null : await response.json();
  } catch {
    throw new ApiError(NETWORK_ERROR, _("Naam cannot be reached. Check that it is still running."));
  }
  const errorBody = await response.json().catch(() => ({}));
  throw new ApiError(response.status, errorBody.message ?? response.statusText, errorBody);
}
