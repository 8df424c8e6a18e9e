import { Modal } from "@mantine/core";
import { useMediaQuery } from "@mantine/hooks";
import { type ReactNode, useEffect, useState } from "react";

interface Props {
  title: string;
  width: number;
  onClose: () => void;
  children: ReactNode;
}

/** What has the focus or, since a menu or popover is about to close, the button that opened that. */
function opener(): HTMLElement | null {
  const focused = document.activeElement as HTMLElement | null;
  const popup = focused?.closest("[role=menu], [role=dialog]");
  return document.getElementById(popup?.getAttribute("aria-labelledby") ?? "") ?? focused;
}

/** A deeper view, over the page. Render it only while it is open. */
export function Dialog({ title, width, onClose, children }: Props) {
  const fullScreen = useMediaQuery("(width < 700px)", false, { getInitialValueInEffect: false });
  // Mantine gives the focus back only if it sees the dialog close, and this one is just removed.
  const [origin] = useState(opener);
  useEffect(() => () => origin?.focus({ preventScroll: true }), [origin]);
  return (
    <Modal.Root
      opened
      {...{ onClose, fullScreen }}
      size={width}
      xOffset={8}
      yOffset="3dvh"
      radius={fullScreen ? 0 : "lg"}
    >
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
