export { attach } from './attach.js';
export type * from './types.js';
