import { Center, Loader, Text } from "@mantine/core";

/** In place of an answer that hasn't come, or why it won't. */
export function Awaited({ error, height }: { error?: string; height: number }) {
  return (
    <Center h={height} px="md" role="status">
      {error ? <Text c="dimmed">{error}</Text> : <Loader size="sm" aria-label="Working" />}
    </Center>
  );
}
