import { Button, Group } from "@mantine/core";
import { IconCopy, IconDownload } from "@tabler/icons-react";
import { saveBlob } from "../ui/save";
import { copy } from "../ui/copy";
import classes from "./classroom.module.css";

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
