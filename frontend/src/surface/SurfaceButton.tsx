import { IconMountain } from "@tabler/icons-react";
import { useState } from "react";
import { useSession } from "../session/store";
import { Dialog } from "../ui/Dialog";
import { IconButton } from "../ui/IconButton";
import { hasWeights } from "../views/useView";
import { Landscape } from "./Landscape";

export function SurfaceButton() {
  const ready = useSession(({ run }) => hasWeights(run));
  const [open, setOpen] = useState(false);
  return (
    <>
      <IconButton
        label="Cost surface"
        icon={IconMountain}
        disabled={!ready}
        onClick={() => setOpen(true)}
      />
      {open && (
        <Dialog title="Cost surface" width={960} onClose={() => setOpen(false)}>
          <Landscape />
        </Dialog>
      )}
    </>
  );
}
