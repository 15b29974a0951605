// Makes a form's fields from a JSON Schema, and the input from their values. The server checks that against the schema.
import type { VNode } from 'preact';
import type { Schema } from '../lib/types.ts';
import { Field } from '../ui/actions.tsx';

const MAX_DEPTH = 4;

interface Shape {
  /** What has no field of its own kind is typed as JSON. */
  kind: 'string' | 'number' | 'integer' | 'choice' | 'object' | 'json';
  schema: Schema;
  choices: unknown[];
  nullable: boolean;
}

// A schema is a guest's work, and may be of any shape.
const listOf = <T,>(given: T[] | undefined): T[] => (Array.isArray(given) ? given : []);
const partsOf = ({ properties }: Schema) =>
  Object.entries(properties ?? {}).map(([key, part]): [string, Schema] => [key, part ?? {}]);

function shapeOf(given: Schema, depth: number): Shape {
  const all = listOf(given.anyOf);
  const options = all.filter((option) => option?.type !== 'null');
  const schema = options.length === 1 ? { ...options[0], ...given } : given;
  const types = [schema.type].flat().filter((type) => type !== 'null');
  const type = types.length === 1 ? types[0] : undefined;
  const nullable = options.length < all.length || [schema.type].flat().includes('null');
  const choices = type === 'boolean' ? [true, false] : listOf(schema.enum).filter((choice) => choice !== null);
  const nested = type === 'object' && Object.keys(schema.properties ?? {}).length > 0 && depth < MAX_DEPTH;
  const scalar = type === 'string' || type === 'number' || type === 'integer' ? type : 'json';
  return { kind: choices.length ? 'choice' : nested ? 'object' : scalar, schema, choices, nullable };
}

const fieldName = (at: string[]) => JSON.stringify(at);

export function SchemaFields({
  schema: given,
  at = [],
  required = false,
}: {
  schema: Schema;
  at?: string[];
  required?: boolean;
}): VNode | null {
  const { kind, schema, choices, nullable } = shapeOf(given, at.length);
  const needed = (required && !nullable) || at.length === 0;
  if (kind === 'object') {
    const fields = partsOf(schema).map(([key, part]) => (
      <SchemaFields schema={part} at={[...at, key]} required={needed && listOf(schema.required).includes(key)} />
    ));
    return at.length === 0 ? (
      <>{fields}</>
    ) : (
      <fieldset class="nested stack">
        <legend>{at.at(-1)}</legend>
        {fields}
      </fieldset>
    );
  }
  if (at.length === 0 && schema.additionalProperties === false && !schema.anyOf) return null;
  const field = { name: fieldName(at), required: needed && at.length > 0 };
  const usual = schema.default === undefined ? undefined : `Default: ${JSON.stringify(schema.default)}`;
  const label = `${at.at(-1) ?? 'Input'}${kind === 'json' ? ', as JSON' : ''}${field.required ? '' : ' (optional)'}`;
  return (
    <Field label={label} hint={typeof schema.description === 'string' && schema.description}>
      {kind === 'choice' ? (
        <select {...field}>
          <option value="">{usual}</option>
          {choices.map((choice) => (
            <option value={JSON.stringify(choice)}>
              {typeof choice === 'string' ? choice : JSON.stringify(choice)}
            </option>
          ))}
        </select>
      ) : kind === 'json' ? (
        <textarea
          {...field}
          class="code"
          rows={2}
          spellcheck={false}
          placeholder={usual ?? (schema.type === 'array' ? '[]' : '{}')}
        />
      ) : kind === 'string' ? (
        <textarea {...field} required={field.required && Boolean(schema.minLength)} rows={1} placeholder={usual} />
      ) : (
        <input {...field} type="number" step={kind === 'integer' ? 1 : 'any'} placeholder={usual} />
      )}
    </Field>
  );
}

/** An empty field is left out, unless the schema requires it: then it is null if that is allowed, or else empty. */
export function inputOf(given: Schema, values: FormData, at: string[] = [], required = true): unknown {
  const { kind, schema, nullable } = shapeOf(given, at.length);
  const absent = required && nullable ? null : undefined;
  if (kind === 'object') {
    const within = fieldName(at).slice(0, -1);
    const filled = [...values].some(([name, value]) => value !== '' && name.startsWith(within));
    if (!filled && (!required || nullable)) return absent;
    const parts = partsOf(schema).map(([key, part]) => [
      key,
      inputOf(part, values, [...at, key], listOf(schema.required).includes(key)),
    ]);
    return Object.fromEntries(parts.filter(([, value]) => value !== undefined));
  }
  const text = String(values.get(fieldName(at)) ?? '');
  if (text === '') return kind === 'string' && required && !nullable ? '' : absent;
  try {
    return kind === 'string' ? text : kind === 'choice' || kind === 'json' ? JSON.parse(text) : Number(text);
  } catch (cause) {
    throw new Error(`'${at.join('.') || 'Input'}' is not valid JSON`, { cause });
  }
}
