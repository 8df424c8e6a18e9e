/** The API's reference at /docs, bundled so that it works offline. */
import SwaggerUI from "swagger-ui-dist/swagger-ui-es-bundle.js";
import "swagger-ui-dist/swagger-ui.css";

// Left to its default, Swagger UI would send the document to an online validator.
SwaggerUI({ url: "openapi.json", dom_id: "#root", validatorUrl: null });
