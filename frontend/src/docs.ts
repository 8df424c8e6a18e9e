/** The API's reference at /docs, bundled so that it works offline. */
import type { ComponentType, createElement } from "react";
import SwaggerUI from "swagger-ui-dist/swagger-ui-es-bundle.js";
import "swagger-ui-dist/swagger-ui.css";
import "./docs.css";

type System = { React: { createElement: typeof createElement } };

/** Puts one of Swagger UI's parts in a named region, perhaps under a heading, for screen readers. */
const named =
  (name: string, headed = false) =>
  (Part: ComponentType, { React: { createElement: element } }: System) =>
  (props: object) =>
    element(
      "section",
      { "aria-label": name },
      headed && element("h2", {}, name),
      element(Part, props),
    );

const wrapComponents = {
  InfoContainer: named("About"),
  AuthorizeBtnContainer: named("Token"),
  operations: named("Calls", true),
};

// Left to its default, Swagger UI would send the document to an online validator.
SwaggerUI({
  url: "openapi.json",
  dom_id: "#root",
  validatorUrl: null,
  plugins: [{ wrapComponents }],
});
