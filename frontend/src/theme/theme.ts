import { createTheme, type CSSVariablesResolver } from "@mantine/core";
import { css, INK, type Scheme } from "./colours";

export const FONT = '"Inter Variable", system-ui, sans-serif';

export const theme = createTheme({
  fontFamily: FONT,
  headings: { fontFamily: FONT, fontWeight: "600" },
  fontSizes: { xs: "0.75rem", sm: "0.8125rem", md: "0.875rem", lg: "1rem", xl: "1.25rem" },
  primaryColor: "iris",
  primaryShade: 6,
  defaultRadius: "md",
  cursorType: "pointer",
  respectReducedMotion: true,
  // prettier-ignore
  colors: {
    iris: ["#f1efff", "#e1ddfd", "#c3bcfb", "#aea5fb", "#9e93fa", "#7465ec", "#5f4fe0", "#5040cc", "#4334b2", "#352a8f"],
    dark: ["#e6e7ef", "#c4c6d4", "#a0a3b6", "#74778c", "#353745", "#2d2e3b", "#262732", "#1c1d26", "#14151c", "#0e0e13"],
  },
  components: {
    ActionIcon: { defaultProps: { variant: "subtle", color: "gray" } },
    Menu: { defaultProps: { shadow: "lg", withInitialFocusPlaceholder: false } },
    Portal: { defaultProps: { target: "#overlays" } }, // a landmark, for screen readers
    Popover: { defaultProps: { shadow: "lg" } },
    Table: { defaultProps: { tabularNums: true, borderColor: "var(--line)" } },
    Tooltip: { defaultProps: { openDelay: 400, fz: "xs", events: { hover: true, focus: true } } },
  },
});

const shared = (scheme: Scheme) => ({
  "--mantine-color-dimmed": css(INK[scheme].text),
  "--mantine-color-placeholder": css(INK[scheme].text),
  "--panel": css(INK[scheme].panel),
  "--accent": css(INK[scheme].training),
  "--validation": css(INK[scheme].validation),
});

/** The page's own CSS variables, beside Mantine's. */
export const variables: CSSVariablesResolver = () => ({
  variables: {},
  light: {
    ...shared("light"),
    "--mantine-color-text": "#1d1e2b",
    "--mantine-color-error": "#b3261e",
    "--mantine-color-iris-light": "#eceafe",
    "--mantine-color-iris-light-hover": "#e1ddfd",
    "--page": "#f4f4f8",
    "--well": "#f5f5f9",
    "--line": "#e3e3ec",
    "--wire": "#b4b6c8",
  },
  dark: {
    ...shared("dark"),
    "--mantine-color-error": "#ff9c94",
    "--mantine-color-iris-light": "#322e57",
    "--mantine-color-iris-light-hover": "#3d386b",
    "--page": "#121319",
    "--well": "#262732",
    "--line": "#30313f",
    "--wire": "#5b5e74",
  },
});
