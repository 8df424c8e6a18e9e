import { Stack, Text, Tooltip, UnstyledButton } from "@mantine/core";
import { type Icon, IconHelpCircle } from "@tabler/icons-react";
import type { ReactNode } from "react";
import { Formula } from "../ui/Formula";
import type { Described } from "./schema";
import classes from "./settings.module.css";

/** One plain sentence and its formula. */
export function Explanation({ about, named }: { about: Described; named?: boolean }) {
  return (
    <>
      {about.description && (
        <Text size="xs">
          {named && <b>{about.title}. </b>}
          {about.description}
        </Text>
      )}
      {about.formula && <Formula tex={about.formula} />}
    </>
  );
}

interface HelpProps {
  topic: string;
  icon?: Icon;
  children: ReactNode;
}

/** A question mark that explains on hover, focus or touch. */
export function Help({ topic, icon, children }: HelpProps) {
  const Glyph = icon ?? IconHelpCircle;
  return (
    <Tooltip
      label={<Stack gap={8}>{children}</Stack>}
      position="bottom-start"
      multiline
      openDelay={100}
      zIndex={400}
      events={{ hover: true, focus: true, touch: true }}
      classNames={{ tooltip: classes.explanation }}
    >
      <UnstyledButton
        className={classes.help}
        c={icon && "var(--accent)"}
        aria-label={`About ${topic}`}
      >
        <Glyph size={14} stroke={icon ? 2 : 1.6} aria-hidden />
      </UnstyledButton>
    </Tooltip>
  );
}
