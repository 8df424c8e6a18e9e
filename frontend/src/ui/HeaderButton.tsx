import { Button, type ButtonProps } from "@mantine/core";
import type { ComponentProps, ReactNode } from "react";
import classes from "./HeaderButton.module.css";

type Props = ButtonProps &
  Omit<ComponentProps<"button">, keyof ButtonProps> & { label: string; icon: ReactNode };

/** A quiet button for the page's header. On a phone it is only its icon. */
export function HeaderButton({ label, icon, ...rest }: Props) {
  return (
    <Button
      variant="subtle"
      color="gray"
      size="compact-sm"
      fw={500}
      aria-label={label}
      classNames={{ label: classes.word, section: classes.glyph }}
      leftSection={icon}
      {...rest}
    >
      {label}
    </Button>
  );
}
