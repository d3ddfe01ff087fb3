CREATE TABLE punches (
    id bigint AUTO_INCREMENT PRIMARY KEY,
    payroll_no varchar(12) NOT NULL,
    kind varchar(3) NOT NULL,
    seal varchar(32) NOT NULL,
    punched_at datetime NOT NULL,
    KEY punches_payroll_no (payroll_no, punched_at)
);
INSERT INTO punches
SELECT seq, 100001 + (seq - 1) DIV 4, IF(seq % 2, 'in', 'out'), HEX(seq * 7919), '2025-01-01' + INTERVAL seq MINUTE
FROM seq_1_to_96000;

CREATE TABLE payslips (id bigint PRIMARY KEY, payroll_no varchar(12) NOT NULL, period int NOT NULL);
INSERT INTO payslips SELECT seq, 100000 + seq, 202501 FROM seq_1_to_24000;

CREATE TABLE payslip_lines (
    id bigint PRIMARY KEY,
    payslip_id bigint NOT NULL,
    code varchar(12) NOT NULL,
    pence bigint NOT NULL,
    KEY lines_payslip (payslip_id)
);
INSERT INTO payslip_lines
SELECT seq, 1 + (seq - 1) DIV 4, ELT(1 + seq % 4, 'basic', 'nights', 'tax', 'pension'), 1000 + seq
FROM seq_1_to_96000;

CREATE TABLE receipt_counters (series varchar(12) PRIMARY KEY, last_no bigint NOT NULL);
INSERT INTO receipt_counters VALUES ('punch', 96000);

ANALYZE TABLE punches, payslips, payslip_lines
