import { Center, Loader, Modal, Text } from "@mantine/core";
import type { ReactNode } from "react";

interface Props {
  title: string;
  width: number;
  onClose: () => void;
  children: ReactNode;
}

/** A deeper view, over the page. Render it only while it is open. */
export function Dialog({ title, width, onClose, children }: Props) {
  return (
    <Modal.Root opened onClose={onClose} size={width} xOffset={8} yOffset="3dvh" radius="lg">
      <Modal.Overlay backgroundOpacity={0.45} />
      <Modal.Content bg="var(--panel)">
        <Modal.Header bg="var(--panel)" role="none" mih={52} py={0}>
          <Modal.Title fw={600} fz="lg">
            {title}
          </Modal.Title>
          <Modal.CloseButton aria-label="Close" />
        </Modal.Header>
        <Modal.Body>{children}</Modal.Body>
      </Modal.Content>
    </Modal.Root>
  );
}

/** In place of an answer that hasn't come, or why it won't. */
export function Awaited({ error, height }: { error?: string; height: number }) {
  return (
    <Center h={height} role="status">
      {error ? <Text c="dimmed">{error}</Text> : <Loader size="sm" aria-label="Working" />}
    </Center>
  );
}
