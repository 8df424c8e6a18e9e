import { Pagination } from "@mantine/core";

interface Props {
  total: number;
  size: number;
  page: number;
  onChange: (page: number) => void;
}

export function Pages({ total, size, page, onChange }: Props) {
  return (
    <Pagination
      hideWithOnePage
      size="sm"
      p="sm"
      mx="auto"
      total={Math.ceil(total / size)}
      value={page}
      onChange={onChange}
      getControlProps={(control) => ({ "aria-label": `${control} page` })}
    />
  );
}
