import { createContext } from 'preact';
import { useContext } from 'preact/hooks';
import type { Api } from './api.ts';
import type { Me, Scope } from './types.ts';

export interface Place {
  me: Me;
  api: Api;
  /** The address of a page of this project. */
  link(...parts: string[]): string;
  may(scope: Scope): boolean;
}

export const PlaceContext = createContext<Place | undefined>(undefined);

export function usePlace(): Place {
  const place = useContext(PlaceContext);
  if (!place) throw new Error('no project has been chosen');
  return place;
}
