import express from 'express';
import answer from './answer.cjs';

express().get('/', answer).listen(process.argv[2]);
