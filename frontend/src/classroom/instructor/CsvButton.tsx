import { Button } from "@mantine/core";
import { IconDownload } from "@tabler/icons-react";
import { address } from "../../api/client";

export function CsvButton({ path, children }: { path: string; children: string }) {
  return (
    <Button
      variant="default"
      size="compact-sm"
      leftSection={<IconDownload size={15} />}
      component="a"
      href={address(`api/classroom/${path}`).href}
      download
    >
      {children}
    </Button>
  );
}
