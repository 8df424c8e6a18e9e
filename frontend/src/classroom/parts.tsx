/** What both the instructor's and the students' screens are made of. */
import { Button, Group, Progress, SimpleGrid, Stack, Text } from "@mantine/core";
import { type Icon, IconCopy, IconDownload } from "@tabler/icons-react";
import { type ReactNode, useState } from "react";
import type { Wire } from "../api/types";
import { useAction } from "../ui/action";
import { copy } from "../ui/copy";
import { count } from "../ui/format";
import { saveBlob } from "../ui/save";
import classes from "./classroom.module.css";

export function FormError({ reason }: { reason?: string }) {
  return (
    reason && (
      <p role="alert" className={classes.refused}>
        {reason}
      </p>
    )
  );
}

/** What a button does, and the button. */
export function ActionRow({ text, children }: { text: ReactNode; children: ReactNode }) {
  return (
    <div className={classes.row}>
      <p>{text}</p>
      {children}
    </div>
  );
}

/** A code that the server shows only once, with ways to keep it. */
export function Secret({ title, value }: { title: string; value: string }) {
  const note = `${title}: ${value}\nFor ${location.origin}${location.pathname}\n`;
  const save = () => saveBlob(new Blob([note]), `nablab ${title.toLowerCase()}.txt`);
  const look = { size: "xs", variant: "default" };
  return (
    <div className={classes.secret}>
      <output aria-label={title} data-long={value.length > 20 || undefined}>
        {value}
      </output>
      <Group gap="xs" justify="center">
        <Button
          {...look}
          leftSection={<IconCopy size={14} />}
          onClick={() => void copy(value, "Copied.")}
        >
          Copy
        </Button>
        <Button {...look} leftSection={<IconDownload size={14} />} onClick={save}>
          Save as a file
        </Button>
      </Group>
    </div>
  );
}

interface NewSecretProps {
  action: string;
  secret: string;
  ask: () => Promise<string>;
  children: ReactNode;
}

/** A button that has the server make a code, which is then shown under it. */
export function NewSecret({ action, secret, ask, children }: NewSecretProps) {
  const [value, setValue] = useState<string>();
  const { act, error } = useAction(() => ask().then(setValue));
  return (
    <Stack gap="xs">
      <ActionRow text={children}>
        <Button size="xs" variant="default" onClick={act}>
          {action}
        </Button>
      </ActionRow>
      <FormError reason={error} />
      {value && <Secret title={secret} value={value} />}
    </Stack>
  );
}

export const megabytes = (bytes: number) => count(Math.ceil(bytes / 2 ** 20));

const METERS = [
  { key: "runs", title: "Runs training", format: count, unit: "" },
  { key: "memory", title: "Memory", format: megabytes, unit: " MB" },
  { key: "disk", title: "Disk", format: megabytes, unit: " MB" },
] as const;

/** How much of a student's share of the server is in use. */
export function UsageMeters({ usage, limits }: { usage: Wire["Usage"]; limits: Wire["Limits"] }) {
  return (
    <SimpleGrid cols={3} spacing="md">
      {METERS.map(({ key, title, format, unit }) => {
        const share = Math.min(1, usage[key] / limits[key]);
        return (
          <div key={key}>
            <Text size="xs" c="dimmed">
              {title}
            </Text>
            <Progress
              aria-label={title}
              value={100 * share}
              color={share > 0.9 ? "var(--mantine-color-error)" : "var(--accent)"}
              size={5}
              my={4}
            />
            <Text size="xs">{`${format(usage[key])} of ${format(limits[key])}${unit}`}</Text>
          </div>
        );
      })}
    </SimpleGrid>
  );
}

interface StripProps {
  label: string;
  icon: Icon;
  title: string;
  note: string;
  /** Without the tint, when nothing is locked by it. */
  quiet?: boolean;
  children: ReactNode;
}

/** A row across the playground that says whose rules hold in it. */
export function Strip({ label, icon: Glyph, title, note, quiet, children }: StripProps) {
  return (
    <section aria-label={label} className={classes.strip} data-quiet={quiet || undefined}>
      <p>
        <Glyph size={17} aria-hidden />
        <b>{title}</b>
        <span title={note}>{note}</span>
      </p>
      <div>{children}</div>
    </section>
  );
}
