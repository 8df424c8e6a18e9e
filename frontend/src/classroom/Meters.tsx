import { Progress, SimpleGrid, Text } from "@mantine/core";
import type { Wire } from "../api/types";
import { count } from "../ui/format";

const megabytes = (bytes: number) => count(Math.ceil(bytes / 2 ** 20));

const METERS = [
  { key: "runs", title: "Runs training", format: count, unit: "" },
  { key: "memory", title: "Memory", format: megabytes, unit: " MB" },
  { key: "disk", title: "Disk", format: megabytes, unit: " MB" },
] as const;

/** How much of a student's share of the server is in use. */
export function Meters({ usage, limits }: { usage: Wire["Usage"]; limits: Wire["Limits"] }) {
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
