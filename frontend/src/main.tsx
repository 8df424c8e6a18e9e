import "@fontsource-variable/inter/wght.css";
import "@mantine/core/styles.layer.css";
import "@mantine/notifications/styles.layer.css";
import "./theme/global.css";

import { MantineProvider } from "@mantine/core";
import { Notifications } from "@mantine/notifications";
import { QueryClientProvider } from "@tanstack/react-query";
import { type ReactNode, StrictMode } from "react";
import { createRoot } from "react-dom/client";
import { queries } from "./api/queries";
import { start } from "./session/start";
import { App } from "./shell/App";
import { keepFocusNear } from "./shell/focus";
import { Crashed } from "./shell/Placeholders";
import { theme, variables } from "./theme/theme";

const root = createRoot(document.getElementById("root") as HTMLElement, {
  onUncaughtError(error) {
    reportError(error);
    show(<Crashed error={error} />);
  },
});

function show(page: ReactNode): void {
  root.render(
    <StrictMode>
      <MantineProvider theme={theme} cssVariablesResolver={variables} defaultColorScheme="auto">
        <Notifications position="top-center" />
        <QueryClientProvider client={queries}>{page}</QueryClientProvider>
      </MantineProvider>
    </StrictMode>,
  );
}

keepFocusNear();
show(<App started={start()} />);
