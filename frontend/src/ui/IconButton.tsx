import { ActionIcon, type ActionIconProps, Tooltip } from "@mantine/core";
import type { Icon } from "@tabler/icons-react";
import { type ComponentProps, useState } from "react";

type Props = ActionIconProps &
  Omit<ComponentProps<"button">, keyof ActionIconProps> & {
    label: string;
    icon: Icon;
    iconSize?: number;
    shortcut?: string;
  };

/** A button that is only an icon, named for screen readers and in a tooltip. */
export function IconButton({ label, icon: Glyph, iconSize = 17, shortcut, ...rest }: Props) {
  const [used, setUsed] = useState(false); // the pointer rests on Play long after the click
  return (
    <Tooltip
      label={shortcut ? `${label} (${shortcut})` : label}
      disabled={used || rest["aria-expanded"] === true}
    >
      <ActionIcon
        aria-label={label}
        onPointerDown={() => setUsed(true)}
        onPointerEnter={() => setUsed(false)}
        onBlur={() => setUsed(false)}
        {...rest}
      >
        <Glyph size={iconSize} stroke={1.8} aria-hidden />
      </ActionIcon>
    </Tooltip>
  );
}
