export interface PageProps {
  id: string;
  query: Record<string, string>;
}
